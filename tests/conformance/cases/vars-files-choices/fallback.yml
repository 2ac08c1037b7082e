second: fallback
