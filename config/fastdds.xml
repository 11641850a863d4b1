<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's shared-memory segment is 512 KB by default, less than one VGA image, so best-effort
  images are lost. The segment that counts is the publisher's. In the camera driver's shell:

    export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix multimodal_tracker)/share/multimodal_tracker/config/fastdds.xml

  The UDP transport here uses every interface. To stay on one host, delete its transport_id line.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>images_shm</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
      <!-- A restarted camera may wait a third of this for each port that it opens. Default: 1000 -->
      <healthy_check_timeout_ms>300</healthy_check_timeout_ms>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>images_udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="images" is_default_profile="true">
    <rtps>
      <!-- At the default of 3 s, a restarted camera can take that long to find the tracker. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>250000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>images_shm</transport_id>
        <transport_id>images_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
