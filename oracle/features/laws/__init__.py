"""Laws: what one implementation must do where there is no reference. Each runs as a comparison of its own."""
