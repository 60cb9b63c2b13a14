tiny_image:
  _target_: mine.descriptor.TinyImage
  side: 4
