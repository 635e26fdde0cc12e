"""Wire APIs: messages to a body, a body to a prompt, and responses to replies and usage."""
