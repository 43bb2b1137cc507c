"""One reader for each kind of file. `prognos.data.readers` imports each when it is first met."""
