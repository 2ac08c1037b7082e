beside: sub's variables
