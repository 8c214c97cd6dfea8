"""Follows a run in bounded memory, and adds its charts to the page of the job's report."""
