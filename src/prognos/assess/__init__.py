"""How well the model will do on new patients."""
