"""Sides under another interpreter, release or revision: @python=, @pip= and @git=."""
