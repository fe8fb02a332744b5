"""Training Colar on whole frames, as published."""
