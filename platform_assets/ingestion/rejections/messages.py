"""The wording of whole-file rejections."""


def how_to_resolve(load_id: int, name_repeats: bool) -> str:
    if name_repeats:
        return (
            "Other deliveries come under that name, so the name alone does not mark a correction. "
            f"Send it again, corrected, and if load {load_id} still stands then, dismiss it with `loads undo {load_id}`."
        )
    return f"Send it again, corrected, under that name, or dismiss it with `loads undo {load_id}`."
