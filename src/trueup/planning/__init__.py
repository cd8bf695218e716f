"""From files and stored state to changes or problems. Touches no git, SQL, clock or network."""
