collection: Rice-pest Cascade R-CNN
paper: "一种基于级联R-CNN的水稻害虫检测算法 (Liu, Huang, Li and Tong)"
config: rice_cascade_softnms
tables:
  species:
    data: rice_species
    columns: [parameters, ap, ap50, count_error_by_class]
    protocols:
      cpu:
        {device: cpu, steps: 600, batch: 4, crop: 224, settings: [fit.input_size=256], settings_of: &short_runs {
          rice_cascade_plain: &adamw [optim_wrapper.optimizer._delete_=True, optim_wrapper.optimizer.type=AdamW, optim_wrapper.optimizer.fused=True,
            optim_wrapper.optimizer.lr=0.0001, optim_wrapper.optimizer.weight_decay=0.05, param_scheduler.curve=cosine],
          rice_cascade_fpn: *adamw,
          rice_cascade_softnms: *adamw,
          rice_faster_rcnn: *adamw,
          rice_mask_rcnn: *adamw}}
      cuda: {device: cuda, steps: 800, batch: 8, crop: 416, settings: [fit.input_size=416], settings_of: *short_runs}
    rows:
      - {config: rice_cascade_plain, seeds: 3, paper: mAP 89.47}
      - {config: rice_cascade_fpn, paper: "91.21"}
      - {config: rice_cascade_roialign, seeds: 3, weights_of: rice_cascade_softnms, paper: "93.53"}
      - {config: rice_cascade_softnms, seeds: 3, paper: "94.15"}
      - {config: rice_faster_rcnn, paper: "88.52"}
      - {config: rice_mask_rcnn, paper: "91.73"}
      - {config: rice_ssd_vgg16, paper: "75.73"}
    claims:
      - {text: FPN gains 1.74, row: rice_cascade_fpn, over: rice_cascade_plain}
      - {text: RoIAlign gains 2.32, row: rice_cascade_roialign, over: rice_cascade_fpn}
      - {text: Soft-NMS gains 0.62, row: rice_cascade_softnms, over: rice_cascade_roialign}
      - {text: The model gains 5.63 over Faster R-CNN, row: rice_cascade_softnms, over: rice_faster_rcnn}
      - {text: It gains 2.42 over Mask R-CNN, row: rice_cascade_softnms, over: rice_mask_rcnn}
      - {text: It gains 18.42 over SSD, row: rice_cascade_softnms, over: rice_ssd_vgg16}
  rice:
    data: rice
    columns: [ap, ap50, count_error]
    protocols:
      cpu: {device: cpu, minutes: 10, batch: 4, crop: 224, settings: [model.test_cfg.rcnn.soft_nms_min_iou=0.5]}
      cuda: {device: cuda, minutes: 2, batch: 16, crop: 512}
    rows:
      - {config: rice_cascade_softnms}
