# Written by tools/paper_tables.py. No weights are published for download.
Collections:
- {Name: FieldNet, README: docs/architecture.md}
- {Name: Four-scale YOLOv3, Paper: '面向小目标检测的改进YOLOv3算法 (Xu, Chu, Zhang and Feng)', README: projects/aircraft/README.md}
- {Name: Baselines, README: projects/baselines/README.md}
- {Name: Grain-pest YOLOv3, Paper: '一种基于改进的YOLOv3算法在粮虫小目标检测的应用 (Lü, Jin, Zhen, Sun and Gui)', README: projects/grain/README.md}
- {Name: Log-end YOLOv4-tiny, Paper: '基于改进YOLOv4-Tiny的成捆原木端面检测算法 (Cai, Lin, Lin and Yu)', README: projects/logs/README.md}
- {Name: Rice-pest Cascade R-CNN, Paper: '一种基于级联R-CNN的水稻害虫检测算法 (Liu, Huang, Li and Tong)', README: projects/rice/README.md}
- {Name: MF-SSD, Paper: 'Zhu and Lin, on detecting maize silk with MF-SSD (in Chinese)', README: projects/silk/README.md}
Models:
- Name: aircraft_yolov3_4scale
  In Collection: Four-scale YOLOv3
  Weights: none/
  Config: configs/aircraft_yolov3_4scale.py
  Metadata: {Finest Stride: 4, Input Size: 416, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: aircraft
    Metrics: {box AP: 43.5, box AP50: 90.3}
- Name: fieldnet
  In Collection: FieldNet
  Weights: none/
  Config: configs/fieldnet.py
  Metadata: {Finest Stride: 8, Input Size: 544, Min Object Size: 22, Max Object Size: 64}
  Results:
  - Task: Object Detection
    Dataset: logs
    Metrics: {box AP: 72.6, box AP50: 95.9}
  - Task: Object Detection
    Dataset: aircraft
    Metrics: {box AP: 48.7, box AP50: 90.7}
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 50.4, box AP50: 92.5}
  - Task: Object Detection
    Dataset: traps
    Metrics: {box AP: 48.1, box AP50: 87.9}
- Name: fieldnet_large
  In Collection: FieldNet
  Weights: none/
  Config: configs/fieldnet_large.py
  Metadata: {Finest Stride: 8, Input Size: 544, Min Object Size: 22, Max Object Size: 64}
  Results:
  - Task: Object Detection
    Dataset: logs
    Metrics: {box AP: 73.3, box AP50: 96.0}
  - Task: Object Detection
    Dataset: aircraft
    Metrics: {box AP: 48.7, box AP50: 91.5}
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 50.4, box AP50: 91.9}
  - Task: Object Detection
    Dataset: traps
    Metrics: {box AP: 48.7, box AP50: 88.2}
- Name: fieldnet_species
  In Collection: FieldNet
  Weights: none/
  Config: configs/fieldnet_species.py
  Metadata: {Finest Stride: 8, Input Size: 544, Min Object Size: 22, Max Object Size: 64}
- Name: grain_yolov3_giou
  In Collection: Grain-pest YOLOv3
  Weights: none/
  Config: configs/grain_yolov3_giou.py
  Metadata: {Finest Stride: 8, Input Size: 416, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: traps
    Metrics: {box AP: 40.6, box AP50: 85.4}
- Name: logs_yolov4tiny_se_dsc
  In Collection: Log-end YOLOv4-tiny
  Weights: none/
  Config: configs/logs_yolov4tiny_se_dsc.py
  Metadata: {Finest Stride: 16, Input Size: 608, Min Object Size: 24}
  Results:
  - Task: Object Detection
    Dataset: logs
    Metrics: {box AP: 39.4, box AP50: 71.1}
- Name: rice_cascade_softnms
  In Collection: Rice-pest Cascade R-CNN
  Weights: none/
  Config: configs/rice_cascade_softnms.py
  Metadata: {Finest Stride: 4, Input Size: 800, Min Object Size: 32}
  Results:
  - Task: Object Detection
    Dataset: rice_species
    Metrics: {box AP: 23.3, box AP50: 59.8}
  - Task: Object Detection
    Dataset: rice
    Metrics: {box AP: 41.1, box AP50: 73.1}
- Name: silk_mfssd
  In Collection: MF-SSD
  Weights: none/
  Config: configs/silk_mfssd.py
  Metadata: {Finest Stride: 4, Input Size: 300, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 30.9, box AP50: 72.9}
- Name: silk_mfssd_add3
  In Collection: MF-SSD
  Weights: none/
  Config: configs/silk_mfssd_add3.py
  Metadata: {Finest Stride: 4, Input Size: 300, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 28.9, box AP50: 69.9}
- Name: silk_mfssd_cut3
  In Collection: MF-SSD
  Weights: none/
  Config: configs/silk_mfssd_cut3.py
  Metadata: {Finest Stride: 4, Input Size: 300, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 31.5, box AP50: 73.6}
- Name: aircraft_yolov3_4scale_darknet53
  In Collection: Four-scale YOLOv3
  Weights: none/
  Config: projects/aircraft/aircraft_yolov3_4scale_darknet53.py
  Metadata: {Finest Stride: 4, Input Size: 416, Min Object Size: 20}
- Name: aircraft_yolov3_plain
  In Collection: Four-scale YOLOv3
  Weights: none/
  Config: projects/aircraft/aircraft_yolov3_plain.py
  Metadata: {Finest Stride: 8, Input Size: 416, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: aircraft
    Metrics: {box AP: 40.8, box AP50: 88.8}
- Name: baseline_rtmdet_tiny
  In Collection: Baselines
  Weights: none/
  Config: projects/baselines/baseline_rtmdet_tiny.py
  Metadata: {Finest Stride: 8, Input Size: 640, Min Object Size: 20}
- Name: baseline_yolov5n
  In Collection: Baselines
  Weights: none/
  Config: projects/baselines/baseline_yolov5n.py
  Metadata: {Finest Stride: 8, Input Size: 640, Min Object Size: 20}
- Name: baseline_yolov8n
  In Collection: Baselines
  Weights: none/
  Config: projects/baselines/baseline_yolov8n.py
  Metadata: {Finest Stride: 8, Input Size: 640, Min Object Size: 20}
- Name: example_mmdet_retinanet_se
  In Collection: Baselines
  Weights: none/
  Config: projects/baselines/example_mmdet_retinanet_se.py
  Metadata: {Finest Stride: 8, Input Size: 1333, Min Object Size: 1}
- Name: example_mmyolo_yolov6n_se
  In Collection: Baselines
  Weights: none/
  Config: projects/baselines/example_mmyolo_yolov6n_se.py
  Metadata: {Finest Stride: 8, Input Size: 640, Min Object Size: 1}
- Name: grain_yolov3_giou_noaug
  In Collection: Grain-pest YOLOv3
  Weights: none/
  Config: projects/grain/grain_yolov3_giou_noaug.py
  Metadata: {Finest Stride: 8, Input Size: 416, Min Object Size: 20}
- Name: grain_yolov3_kmeans
  In Collection: Grain-pest YOLOv3
  Weights: none/
  Config: projects/grain/grain_yolov3_kmeans.py
  Metadata: {Finest Stride: 8, Input Size: 416, Min Object Size: 20}
- Name: grain_yolov3_kmeans_aug
  In Collection: Grain-pest YOLOv3
  Weights: none/
  Config: projects/grain/grain_yolov3_kmeans_aug.py
  Metadata: {Finest Stride: 8, Input Size: 416, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: traps
    Metrics: {box AP: 39.6, box AP50: 85.0}
- Name: grain_yolov3_plain
  In Collection: Grain-pest YOLOv3
  Weights: none/
  Config: projects/grain/grain_yolov3_plain.py
  Metadata: {Finest Stride: 8, Input Size: 416, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: traps
    Metrics: {box AP: 36.6, box AP50: 78.5}
- Name: logs_faster_rcnn
  In Collection: Log-end YOLOv4-tiny
  Weights: none/
  Config: projects/logs/logs_faster_rcnn.py
  Metadata: {Finest Stride: 4, Input Size: 608, Min Object Size: 32}
  Results:
  - Task: Object Detection
    Dataset: logs
    Metrics: {box AP: 67.8, box AP50: 95.0}
- Name: logs_ssd_vgg16
  In Collection: Log-end YOLOv4-tiny
  Weights: none/
  Config: projects/logs/logs_ssd_vgg16.py
  Metadata: {Finest Stride: 8, Input Size: 300, Min Object Size: 20}
- Name: logs_yolov4tiny
  In Collection: Log-end YOLOv4-tiny
  Weights: none/
  Config: projects/logs/logs_yolov4tiny.py
  Metadata: {Finest Stride: 16, Input Size: 608, Min Object Size: 24}
  Results:
  - Task: Object Detection
    Dataset: logs
    Metrics: {box AP: 38.9, box AP50: 70.5}
- Name: logs_yolov4tiny_dsc
  In Collection: Log-end YOLOv4-tiny
  Weights: none/
  Config: projects/logs/logs_yolov4tiny_dsc.py
  Metadata: {Finest Stride: 16, Input Size: 608, Min Object Size: 24}
  Results:
  - Task: Object Detection
    Dataset: logs
    Metrics: {box AP: 39.6, box AP50: 71.3}
- Name: logs_yolov4tiny_se
  In Collection: Log-end YOLOv4-tiny
  Weights: none/
  Config: projects/logs/logs_yolov4tiny_se.py
  Metadata: {Finest Stride: 16, Input Size: 608, Min Object Size: 24}
  Results:
  - Task: Object Detection
    Dataset: logs
    Metrics: {box AP: 38.1, box AP50: 69.3}
- Name: rice_cascade_fpn
  In Collection: Rice-pest Cascade R-CNN
  Weights: none/
  Config: projects/rice/rice_cascade_fpn.py
  Metadata: {Finest Stride: 4, Input Size: 800, Min Object Size: 32}
  Results:
  - Task: Object Detection
    Dataset: rice_species
    Metrics: {box AP: 25.2, box AP50: 60.2}
- Name: rice_cascade_plain
  In Collection: Rice-pest Cascade R-CNN
  Weights: none/
  Config: projects/rice/rice_cascade_plain.py
  Metadata: {Finest Stride: 16, Input Size: 800, Min Object Size: 32}
  Results:
  - Task: Object Detection
    Dataset: rice_species
    Metrics: {box AP: 27.0, box AP50: 61.5}
- Name: rice_cascade_roialign
  In Collection: Rice-pest Cascade R-CNN
  Weights: none/
  Config: projects/rice/rice_cascade_roialign.py
  Metadata: {Finest Stride: 4, Input Size: 800, Min Object Size: 32}
  Results:
  - Task: Object Detection
    Dataset: rice_species
    Metrics: {box AP: 22.2, box AP50: 55.4}
- Name: rice_faster_rcnn
  In Collection: Rice-pest Cascade R-CNN
  Weights: none/
  Config: projects/rice/rice_faster_rcnn.py
  Metadata: {Finest Stride: 4, Input Size: 800, Min Object Size: 32}
  Results:
  - Task: Object Detection
    Dataset: rice_species
    Metrics: {box AP: 17.4, box AP50: 46.8}
- Name: rice_mask_rcnn
  In Collection: Rice-pest Cascade R-CNN
  Weights: none/
  Config: projects/rice/rice_mask_rcnn.py
  Metadata: {Finest Stride: 4, Input Size: 800, Min Object Size: 32}
  Results:
  - Task: Object Detection
    Dataset: rice_species
    Metrics: {box AP: 20.3, box AP50: 53.9}
- Name: rice_ssd_vgg16
  In Collection: Rice-pest Cascade R-CNN
  Weights: none/
  Config: projects/rice/rice_ssd_vgg16.py
  Metadata: {Finest Stride: 8, Input Size: 300, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: rice_species
    Metrics: {box AP: 8.4, box AP50: 23.2}
- Name: silk_mfssd_coco
  In Collection: MF-SSD
  Weights: none/
  Config: projects/silk/silk_mfssd_coco.py
  Metadata: {Finest Stride: 4, Input Size: 300, Min Object Size: 20}
- Name: silk_mfssd_mining
  In Collection: MF-SSD
  Weights: none/
  Config: projects/silk/silk_mfssd_mining.py
  Metadata: {Finest Stride: 4, Input Size: 300, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 29.5, box AP50: 71.2}
- Name: silk_ssd_mobilenet
  In Collection: MF-SSD
  Weights: none/
  Config: projects/silk/silk_ssd_mobilenet.py
  Metadata: {Finest Stride: 16, Input Size: 300, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 1.6, box AP50: 6.2}
- Name: silk_ssd_vgg16
  In Collection: MF-SSD
  Weights: none/
  Config: projects/silk/silk_ssd_vgg16.py
  Metadata: {Finest Stride: 8, Input Size: 300, Min Object Size: 20}
  Results:
  - Task: Object Detection
    Dataset: pears
    Metrics: {box AP: 43.9, box AP50: 88.7}
