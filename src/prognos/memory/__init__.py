"""What past searches found, kept without any data or column name, to start new ones from."""
