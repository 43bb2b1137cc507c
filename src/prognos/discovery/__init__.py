"""The few markers that carry the signal, and what they mean."""
