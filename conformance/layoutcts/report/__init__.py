"""Results as terminal text, JUnit and HTML."""
