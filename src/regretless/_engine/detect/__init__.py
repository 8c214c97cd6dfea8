"""The detector loop: score a row, rank the score, decide on an alarm, and remember the row.

Scoring is compiled. The models of normality are refitted to a bounded memory of rows, at row
numbers fixed in advance, because trimming needs to see the same rows more than once.
"""
