"""How sure an estimate is: covariances, and what allows for the choice of model."""
