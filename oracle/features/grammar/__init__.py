"""--grammar: text that is generated from a Lark grammar, and varied and shrunk inside it."""
