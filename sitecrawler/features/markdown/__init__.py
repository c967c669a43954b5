"""The folder of `markdown_dir`. Only a refresh also uses its `article`."""
