"""What every layer may use: errors, paths, time-outs and text."""
