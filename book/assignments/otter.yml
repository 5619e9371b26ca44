# Otter Assign's settings for every assignment.
export_cell: false
tests:
  ok_format: false # checks are functions that raise, not doctests
