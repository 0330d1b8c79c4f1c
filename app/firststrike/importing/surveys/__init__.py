"""The steps by which `study_files.answer_file` reads what a survey tool exports."""
