"""Which of the subject's lines and branches the compared cases ran."""
