# Every parameter of the tracker, at its default. Written by `python -m tools.write_reference`.
# Copy this file, and pass it as params_file:=... Launch arguments override it.
/**:
  ros__parameters:

    # --- Read when the node is configured
    # A name from `mmt info`. auto: the weights' own model, else fast or accurate.
    model: "auto"
    # The stream to use beside RGB. One of rgb, thermal, depth, event.
    modality: "rgb"
    # Weights from `mmt train`, or a base's checkpoint. Empty: the hub's SAM 2.1.
    weights: ""
    # Changes to the model, such as templates=1,temporal_tokens=0.
    variant: ""
    # auto, cpu, cuda or cuda:N.
    device: "auto"
    # How the network runs. auto: a CUDA graph on a GPU, else ONNX Runtime. One of auto, eager,
    # onnx, onnx-int8, onnx-cuda, tensorrt, cuda-graph.
    backend: "auto"
    # CPU threads for the network. 0: every core, or half in the live node. From 0 to 256.
    threads: 0
    # How older templates are drawn from memory. One of uniform, last, top.
    sampling: "uniform"
    # prompttrack: show where its temporal tokens look.
    attention: false
    # Seconds for which an unseen target is predicted before it is lost. From 0 to 10.
    max_coast: 0.5

    # --- Read when the node is activated
    # Metres per depth unit. 0: millimetres for integers, metres for floats. From 0 to 1000.
    depth_scale: 0.0
    # Take depth as registered to RGB, whatever its frame and camera info say.
    depth_registered: false
    # The file from mmt calibrate that aligns thermal to RGB. Empty: they are aligned.
    calibration: ""
    # Configure and activate without a lifecycle manager.
    autostart: true
    # Run the network on every frame, however late. For bags.
    every_frame: false
    # Seconds by which a pair's stamps may differ. 0: half a frame period. From 0 to 1.
    slop: 0.0
    # Seconds added to the second stream's stamps. From -4e+09 to 4e+09.
    stamp_offset: 0.0
    # Seconds of silence after which one stream goes on without the other. From 0.01 to 60.
    stream_timeout: 0.5
    # The frame of odometry, TF and trails; odom on a robot that moves. Empty: the camera's.
    fixed_frame: ""
    # The target's TF frame. Empty: publish no TF.
    target_frame: "target"
    # About the most points in a published cloud. From 1 to 1e+07.
    cloud_points: 20000
    # How many past positions the trail shows. From 0 to 10000.
    trail_length: 150

    # --- Can be set at any time
    # X,Y,W,H in pixels: the target on the first image.
    target_box: ""
    # While idle, follow the most central detection of this class.
    target_class: ""
