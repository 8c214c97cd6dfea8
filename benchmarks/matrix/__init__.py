"""Every job through every interface, each beside its fastest peer or a stated baseline."""
