"""The changes to a row that the student must see through."""
