<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="mosaic_mr_ros" is_default_profile="true">
    <rtps>
      <!-- Fast DDS 3 asks a peer for each unknown type. If that peer leaves without answering, the
           endpoints that wait for the type never connect. ROS needs only the type's name. -->
      <propertiesPolicy>
        <properties>
          <property>
            <name>fastdds.type_propagation</name>
            <value>disabled</value>
          </property>
        </properties>
      </propertiesPolicy>
      <!-- A new process announces itself before it listens, so it often misses the one answer of
           a running process and has to wait for its next announcement, by default up to 3 s. -->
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
