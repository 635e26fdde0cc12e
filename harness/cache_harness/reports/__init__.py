"""Results as people read them: in the terminal, as Markdown, as charts and as data frames."""
