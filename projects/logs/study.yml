collection: Log-end YOLOv4-tiny
paper: "基于改进YOLOv4-Tiny的成捆原木端面检测算法 (Cai, Lin, Lin and Yu)"
config: logs_yolov4tiny_se_dsc
tables:
  logs:
    data: logs
    columns: [parameters, ap, ap50, precision, recall, f1, miss_rate, count_error]
    protocols:
      cpu:
        {device: cpu, steps: 1000, batch: 4, crop: 224, settings_of: &short_runs {
          logs_yolov4tiny: &adam [optim_wrapper.optimizer.lr=0.002],
          logs_yolov4tiny_se: *adam,
          logs_yolov4tiny_dsc: *adam,
          logs_yolov4tiny_se_dsc: *adam,
          logs_faster_rcnn: [optim_wrapper.optimizer._delete_=True, optim_wrapper.optimizer.type=AdamW, optim_wrapper.optimizer.fused=True,
            optim_wrapper.optimizer.lr=0.0001, optim_wrapper.optimizer.weight_decay=0.05, param_scheduler.curve=cosine]}}
      cuda: {device: cuda, steps: 1200, batch: 16, crop: 608, settings_of: *short_runs}
    rows:
      - {config: logs_yolov4tiny, seeds: 3, paper: 22.4 MB}
      - {config: logs_yolov4tiny_se}
      - {config: logs_yolov4tiny_dsc}
      - {config: logs_yolov4tiny_se_dsc, seeds: 3, paper: "15.7 MB; P 93.3, R 95.07, miss rate 22.93"}
      - {config: logs_faster_rcnn}
      - {config: logs_ssd_vgg16}
    claims:
      - {text: F1 is above plain YOLOv4-tiny's, row: logs_yolov4tiny_se_dsc, over: logs_yolov4tiny, metric: f1}
      - {text: F1 is above Faster R-CNN's, row: logs_yolov4tiny_se_dsc, over: logs_faster_rcnn, metric: f1}
      - {text: Recall is 16.96 above SSD's, row: logs_yolov4tiny_se_dsc, over: logs_ssd_vgg16, metric: recall}
      - {text: SE finds more logs, row: logs_yolov4tiny_se, over: logs_yolov4tiny, metric: recall}
