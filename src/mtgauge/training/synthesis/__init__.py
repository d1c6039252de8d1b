"""Synthetic judgements, section 3.3 of the MRE-Score paper: machine translations labelled by metrics."""
