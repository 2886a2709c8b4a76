Collections:
  - Name: FieldNet
    Metadata:
      Architecture: [FieldNetBackbone, FieldNetNeck]
  - Name: Grain-pest YOLOv3
    Metadata:
      Architecture: [Darknet-53, GIoU]
  - Name: Four-scale YOLOv3
    Metadata:
      Architecture: [Darknet, Four scales]
  - Name: Rice-pest Cascade R-CNN
    Metadata:
      Architecture: [ResNet-50, FPN, RoIAlign, Soft-NMS]
  - Name: Log-end YOLOv4-tiny
    Metadata:
      Architecture: [CSPDarknet-tiny, SE, Separable convolutions]
  - Name: MF-SSD
    Metadata:
      Architecture: [MobileNetV1, Feature fusion, Focal loss]

Models:
  - Name: fieldnet
    In Collection: FieldNet
    Config: configs/fieldnet.py
  - Name: fieldnet_large
    In Collection: FieldNet
    Config: configs/fieldnet_large.py
  - Name: grain_yolov3_giou
    In Collection: Grain-pest YOLOv3
    Config: configs/grain_yolov3_giou.py
  - Name: aircraft_yolov3_4scale
    In Collection: Four-scale YOLOv3
    Config: configs/aircraft_yolov3_4scale.py
  - Name: rice_cascade_softnms
    In Collection: Rice-pest Cascade R-CNN
    Config: configs/rice_cascade_softnms.py
  - Name: logs_yolov4tiny_se_dsc
    In Collection: Log-end YOLOv4-tiny
    Config: configs/logs_yolov4tiny_se_dsc.py
  - Name: silk_mfssd
    In Collection: MF-SSD
    Config: configs/silk_mfssd.py
  - Name: silk_mfssd_cut3
    In Collection: MF-SSD
    Config: configs/silk_mfssd_cut3.py
  - Name: silk_mfssd_add3
    In Collection: MF-SSD
    Config: configs/silk_mfssd_add3.py
