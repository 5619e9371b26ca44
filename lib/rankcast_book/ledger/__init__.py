"""Every claim of the two papers, checked. Each paper's module has `claims(seed)`."""
