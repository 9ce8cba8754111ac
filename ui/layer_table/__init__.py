"""The table of layers in the dialogs, which edits the parameters TRANSFORMS and NAMES."""
