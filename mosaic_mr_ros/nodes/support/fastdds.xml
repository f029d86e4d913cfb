<?xml version="1.0" encoding="UTF-8"?>
<!-- Announce this process every 0.5 s instead of every 3 s, so that new nodes find it sooner. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="mosaic_mr_ros" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>500000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
