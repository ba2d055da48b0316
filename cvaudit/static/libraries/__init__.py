"""What the calls and operators of libraries do to rows."""
