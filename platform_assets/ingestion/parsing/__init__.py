"""From the text of a cell to the value that it spells: exactly, or not at all."""
