"""Reading docs into passages, fences and links. Nothing here checks anything."""
