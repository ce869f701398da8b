kerjit_add_samples()
