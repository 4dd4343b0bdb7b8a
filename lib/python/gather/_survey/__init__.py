"""What `python -m gather` does.

A reader, one for each kind of model, cuts each gather out as a small function of the producer's own op, and
has the framework run the model for the real operands. The dialect's passes and compiler do the rest.
"""
