"""The person's skills, which agents read through the toolbox."""
