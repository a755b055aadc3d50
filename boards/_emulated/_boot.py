def _mount() -> None:
    import _flash
    import vfs

    try:
        filesystem = vfs.VfsLfs2(_flash, readsize=256, progsize=256)
    except OSError:
        vfs.VfsLfs2.mkfs(_flash, readsize=256, progsize=256)
        filesystem = vfs.VfsLfs2(_flash, readsize=256, progsize=256)
    vfs.mount(filesystem, "/")


_mount()
del _mount
