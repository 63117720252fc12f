"""The compiled part of the search. Kernels see arrays and RSS ceilings, never a criterion, and allocate nothing."""
