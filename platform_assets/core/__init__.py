"""What every layer shares: settings, the project folder, errors, the SQL loader and the state store."""
