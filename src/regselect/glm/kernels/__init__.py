"""The compiled parts of fitting and of the search. They work in units of loss, which is half the deviance."""
