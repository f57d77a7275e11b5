#pragma raddle library complex
