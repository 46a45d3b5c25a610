"""The terms of the student's loss. Each is one file, and `contract.py` says what one must do."""
