"""What is delivered: forms, prediction and the file format."""
