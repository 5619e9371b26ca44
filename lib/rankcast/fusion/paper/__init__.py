"""The combiners of Tulyakov and Govindaraju."""
