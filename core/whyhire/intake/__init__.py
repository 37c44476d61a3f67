"""Reading people's files and records into tables that follow a spec."""
