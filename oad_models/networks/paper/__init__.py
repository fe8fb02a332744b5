"""ACDnet as Liu, Yang and Ginhac published it. docs/acdnet.md lists where this departs."""
