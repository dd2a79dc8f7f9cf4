"""The three figures of Corring and Rangarajan, as the demo draws them."""
