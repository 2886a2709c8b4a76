collection: Baselines
tables:
  side_by_side:
    data: logs
    columns: [ap, ap50, count_error, parameters, latency_ms]
    protocols:
      cpu:
        {device: cpu, steps: 1000, batch: 4, crop: 224, settings_of: &short_runs {
          fieldnet: [model.init_cfg=None],
          logs_yolov4tiny_se_dsc: [optim_wrapper.optimizer.lr=0.002],
          rice_cascade_softnms: [optim_wrapper.optimizer._delete_=True, optim_wrapper.optimizer.type=AdamW, optim_wrapper.optimizer.fused=True,
            optim_wrapper.optimizer.lr=0.0001, optim_wrapper.optimizer.weight_decay=0.05, param_scheduler.curve=cosine]}}
      cuda: {device: cuda, steps: 1200, batch: 16, crop: 416, settings_of: *short_runs}
    rows:
      - {config: fieldnet}
      - {config: logs_yolov4tiny_se_dsc}
      - {config: silk_mfssd}
      - {config: baseline_yolov5n}
      - {config: baseline_yolov8n}
      - {config: baseline_rtmdet_tiny}
      - {config: grain_yolov3_giou}
      - {config: aircraft_yolov3_4scale}
      - {config: rice_cascade_softnms}
