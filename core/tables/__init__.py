"""Tables of samples as a source of cells: a row is a cell, and a field a layer."""
